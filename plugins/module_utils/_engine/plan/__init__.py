"""Plans: their drafts, the order of their steps, and carrying on from a saved or an unfinished one."""
