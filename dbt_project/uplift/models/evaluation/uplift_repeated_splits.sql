{{ uplift.union_step('split_medians', {
    'model': 'text', 'arm': 'text', 'analysis': 'text', 'term': 'text', 'splits': 'integer', 'value': 'double',
    'se': 'double', 'low': 'double', 'high': 'double', 'lowest': 'double', 'highest': 'double', 'p_value': 'double',
    'p_value_conservative': 'double', 'built_at': 'timestamp',
}) }}
