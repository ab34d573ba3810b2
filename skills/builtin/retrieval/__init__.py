"""`retrieve`, and the index of folders that it uses unless it is given another retriever."""
