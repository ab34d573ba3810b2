"""The skills that Stretto's workers load. A module's name is given to `stretto worker -s`."""
