{{ uplift.comparisons_view('segment', {'arm': 'text', 'segment': 'text', 'level': 'text'}, uplift.doubles([
    'p_value_corrected', 'gap_to_rest', 'gap_to_rest_low', 'gap_to_rest_high', 'p_value_gap', 'p_value_gap_corrected',
])) }}
