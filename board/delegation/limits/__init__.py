"""What makes delegation stop: the depth of a tree, and its budget."""
