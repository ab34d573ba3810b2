"""The bridge to LangGraph. That is slow to import, so this is imported only where it is used."""
