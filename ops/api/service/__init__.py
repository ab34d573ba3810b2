"""What a caller can have done. Each method checks its right, and knows nothing of HTTP."""
