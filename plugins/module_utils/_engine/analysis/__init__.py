"""Questions about a fleet that change nothing: broken rules, N+1, headroom and forecasts."""
