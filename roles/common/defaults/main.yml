---
berth_connection: {}
berth_policy: {}
berth_concurrency: 4
berth_wait_timeout: 3600
berth_lease_wait: 600
berth_plan: null
berth_stale_plan: fail
