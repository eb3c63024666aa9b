// Pages are rendered by the server. These keep them live, and send their forms to the JSON routes.

import "./forms.js";
import "./live.js";
