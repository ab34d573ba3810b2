"""The grammar, as tables that drive the parser, its hints and the JSON Schema alike."""
