{{ uplift.effects_view('segment', 'arm, segment, level', [
    'p_value_corrected', 'gap_to_rest', 'gap_to_rest_low', 'gap_to_rest_high', 'p_value_gap', 'p_value_gap_corrected',
]) }}
