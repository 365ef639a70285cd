{{ uplift.outcomes_view('select * from ' ~ ref('uplift_bucket_effects') ~ ' where buckets = 10', ['arm', 'bucket'], 'bucket is not null') }}
