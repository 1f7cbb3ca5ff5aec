"""EC2 Dedicated Hosts, through boto3."""
