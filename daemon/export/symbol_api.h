#include "daemon/symbol_api/symbol_api.h"
