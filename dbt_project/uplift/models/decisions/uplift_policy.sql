{{ uplift.union_step('policy') }}
