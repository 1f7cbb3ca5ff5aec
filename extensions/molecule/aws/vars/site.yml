---
# Each role has hosts of its own to work on, so that none undoes another's work and a second run has nothing to do.
# A host takes two of these.
half: {instance_type: m5.12xlarge, image: debian-12}

app: "{{ half | combine({'name': 'app', 'count': 3, 'zone': 'us-east-1a'}) }}"
db: {name: db, instance_type: r5.large, image: debian-12, zone: us-east-1a, own_host: {tags: {licence: sql}}}
returning: "{{ half | combine({'name': 'returning', 'zone': 'us-east-1b'}) }}"
doomed: "{{ half | combine({'name': 'doomed', 'zone': 'us-east-1c'}) }}"

berth_host_offers:
  - {name: extra, instance_type: m5.12xlarge, zones: [us-east-1a, us-east-1b], max: 3, tags: {tier: extra}}

lab_hosts: "{{ lab_state.hosts | dict2items }}"
# By name, the id of each pool's one host, released or not.
pool_hosts: "{{ dict(lab_hosts | map(attribute='value.name') | map('string') | zip(lab_hosts | map(attribute='key'))) }}"
billed: "{{ lab_hosts | rejectattr('value.state', 'eq', 'released') | map(attribute='key') | sort }}"
