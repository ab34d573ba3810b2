"""One call of a skill: its arguments, its `Context`, and the thread that it runs on."""
