{{ uplift.union_step('policy_outcomes') }}
union all
{{ uplift.union_step('list_outcomes') }}
