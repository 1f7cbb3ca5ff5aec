---
# berth_hosts has no default. The variables that every role takes have theirs in the role `common`.
berth_allow: []
berth_replacements: "{{ __berth_default_replacements }}"
berth_owner: manual
berth_reason: ""
berth_all_or_nothing: true
berth_host_offers: []
berth_make_room: true
berth_tags: {}
berth_release_hosts: false
berth_before_drain: ""
berth_before_move: ""
berth_after_move: ""
berth_ha_maintenance: false
berth_ha_delegate: ""
berth_ha_become: false
