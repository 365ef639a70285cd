{{ uplift.union_step('balance', {
    'feature': 'text', 'level': 'text', 'arm': 'text', 'mean_treated': 'double', 'mean_control': 'double',
    'standardised_difference': 'double', 'p_value': 'double', 'is_imbalanced': 'boolean',
}) }}
