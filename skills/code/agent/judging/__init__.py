"""What is specific to code in the review of `stretto.planning`."""
