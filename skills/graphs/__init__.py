"""LangGraph graphs as skills, and skills as their nodes. `engine/graphs/` runs them."""
