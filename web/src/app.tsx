import "./app.css";

import { render } from "preact";

render(<h1>jobtrail</h1>, document.body);
