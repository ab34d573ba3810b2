"""What a workflow is: the node tree, expressions, reducers, loaders, checks, drawing. Internal."""
