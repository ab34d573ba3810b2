"""What all routes share: admitting requests, and writing replies and errors."""
