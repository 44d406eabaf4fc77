"""The generators, behind one contract: `fit`, `sample`, `save` and `timegan.load`."""
