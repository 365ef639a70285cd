select experiment, {{ uplift.all_but('group_id', uplift.received_columns(), 'received') }} from ({{ uplift.union_step('received') }}) as received
