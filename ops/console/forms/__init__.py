"""Forms made from JSON Schemas. A form sends what it shows, so a default is filled in."""
