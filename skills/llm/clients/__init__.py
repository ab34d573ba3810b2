"""A client for each provider's API, on its official SDK. They load when first needed."""
