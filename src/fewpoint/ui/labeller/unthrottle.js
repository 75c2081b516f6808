// After viser's page sends a click on the scene, or on the panel, it starts a timer. Until that fires it
// holds back later ones of that kind, and keeps only the last. Keys are never held back. While frames are
// slow the timer is late, so picks and clicks would be lost, or overtake each other.
// So the timer that directly follows such a message fires at once.
{
  const throttled = /^(ScenePointer|GuiUpdate|GuiFormDirty|GuiFormSubmit)Message$/;
  const post = Worker.prototype.postMessage; // a worker holds the websocket
  Worker.prototype.postMessage = function (data, ...rest) {
    post.call(this, data, ...rest);
    if (!throttled.test(data?.message?.type)) return;
    const real = window.setTimeout;
    const restore = () => (window.setTimeout = real);
    window.setTimeout = (release) => {
      restore();
      release();
    };
    queueMicrotask(restore);
  };
}
