input.total > data.limit ? ["large"] : ["small"];
