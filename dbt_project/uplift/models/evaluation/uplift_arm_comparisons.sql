{{ uplift.comparisons_view('arms', {'arm': 'text', 'rival': 'text'}, {'p_value_corrected': 'double', 'verdict': 'text'}) }}
