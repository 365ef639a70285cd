{{ uplift.union_step('confirmation', {
    'policy_version': 'text', 'comparator': 'text', 'scope': 'text', 'status': 'text',
    'n_assigned': 'bigint', 'n_policy': 'bigint', 'n_comparator': 'bigint',
    'effect': 'double', 'effect_low': 'double', 'effect_high': 'double',
    'profit': 'double', 'profit_low': 'double', 'profit_high': 'double', 'p_value': 'double', 'built_at': 'timestamp',
}) }}
