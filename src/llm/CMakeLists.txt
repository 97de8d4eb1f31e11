ptec_layer(generation USES ptec_session)
ptec_layer(checkpoint USES ptec_export)
