"""What every suite needs: processes, servers, rounds and tables."""
