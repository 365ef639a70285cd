{{ uplift.union_step('reasons', {
    'model': 'text', 'arm': 'text', 'unit_id': 'text', 'round': 'text', 'rank': 'integer', 'feature': 'text',
    'value': 'text', 'contribution': 'double', 'model_version': 'integer',
}) }}
