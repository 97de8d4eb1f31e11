ptec_layer(portable_target FOLDER . USES ptec_partition)
