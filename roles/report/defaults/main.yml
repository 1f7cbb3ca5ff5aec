---
# The variables that every role takes have their defaults in the role `common`.
# Those that are shared with `drain` and `provision` have none here: a role's defaults are seen by the whole play, and
# an empty berth_hosts would get past the drain's own check for it.
berth_report_path: berth-report.html
berth_report_title: ""
