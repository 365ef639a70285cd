{{ uplift.union_step('clan', {
    'model': 'text', 'arm': 'text', 'feature': 'text', 'level': 'text', 'mean_most_affected': 'double',
    'mean_least_affected': 'double', 'difference': 'double', 'se': 'double', 'low': 'double', 'high': 'double',
    'p_value': 'double', 'p_value_corrected': 'double', 'model_version': 'integer', 'built_at': 'timestamp',
}) }}
