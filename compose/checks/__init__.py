"""What a parsed workflow must satisfy beyond its syntax."""
