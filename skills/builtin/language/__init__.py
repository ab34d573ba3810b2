"""The skills that ask a language model. A template holds instructions, and never the text."""
