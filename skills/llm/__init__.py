"""Language models: clients that talk to providers, and the policy that chooses among them."""
