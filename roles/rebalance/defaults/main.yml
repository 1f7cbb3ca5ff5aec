---
# The variables that every role takes have their defaults in the role `common`.
berth_goal: balance
berth_max_moves: null
berth_watermark: null
berth_min_gain: 0.05
berth_basis: auto
berth_window: 1h
berth_metrics: {}
berth_must_move: []
berth_allow: []
berth_release_hosts: false
berth_before_move: ""
berth_after_move: ""
