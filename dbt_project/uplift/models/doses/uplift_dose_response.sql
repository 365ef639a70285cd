{{ uplift.union_step('dose_response') }}
