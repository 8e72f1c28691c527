"""The storage formats of bags, each read as serialised messages."""
