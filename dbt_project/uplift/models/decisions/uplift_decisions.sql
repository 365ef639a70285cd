{{ uplift.union_step('decisions', {
    'unit_id': 'text', 'action': 'text', 'reason': 'text', 'detail': 'text', 'probability': 'double',
    'expected_uplift': 'double', 'cost': 'double', 'expected_profit': 'double', 'policy': 'text',
    'policy_version': 'text', 'model_version': 'integer', 'as_of': 'timestamp', 'built_at': 'timestamp',
}) }}
