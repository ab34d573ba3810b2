"""Measures routers and workflows against labelled cases."""
