{{ uplift.union_step('checks', {
    'check_name': 'text', 'status': 'text', 'detail': 'text', 'units': 'bigint', 'built_at': 'timestamp',
}) }}
