// Puts the page together.

import { bind, commandsFor } from "./commands.js";
import { find } from "./dom.js";
import { Viewport } from "./draw/viewport.js";
import { Navigation } from "./navigation.js";
import { ClassMenu } from "./panels/class-menu.js";
import { showClasses } from "./panels/classes.js";
import { showCuts, showLooks, showStyle } from "./panels/display.js";
import { QuestionCard } from "./panels/question.js";
import { say, showModes, showNotices, showStatus } from "./panels/status.js";
import { Scene } from "./scene.js";
import { Server } from "./server.js";
import { Tools } from "./tools.js";

try {
  const server = await Server.connect();
  const style = { pointSize: 1, lighting: true };
  const viewport = new Viewport(find("#view"), () => server.state.scan, style);
  const navigation = new Navigation(server, viewport);
  const scene = new Scene(server, viewport);
  const tools = new Tools(server, viewport, navigation);
  const card = new QuestionCard(server, navigation);

  showClasses(server, card, new ClassMenu(server));
  showLooks(server);
  showStyle(viewport, style);
  showCuts(server, viewport);
  showStatus(server, viewport, scene);
  showNotices(server);
  showModes(server, viewport, navigation, tools);
  bind(commandsFor(server, navigation, tools), server, card);
} catch (error) {
  say("#trouble", "failed", error instanceof Error ? error.message : String(error));
  throw error;
}
