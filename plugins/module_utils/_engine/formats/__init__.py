"""What Berth reads and writes: typed input, fleet files, plans and stored marks."""
