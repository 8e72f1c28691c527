"""Learning the models. Nothing here is imported at run time."""
